find_package(fmt REQUIRED GLOBAL)
find_package(tl-expected REQUIRED GLOBAL)
berth_module(core USES fmt::fmt tl::expected)
