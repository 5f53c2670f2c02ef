find_package(Threads REQUIRED GLOBAL)
berth_module(os USES berth_core Threads::Threads)
