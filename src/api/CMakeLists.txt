berth_module(api USES berth_json)

# It gives the headers' macros another meaning, so it must be the first to include them.
set_source_files_properties(codecs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
