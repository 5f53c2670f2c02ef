berth_module(client USES berth_aws berth_json PRIVATE berth_crypto)
target_include_directories(berth_client PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# What is installed is one shared library, so that its users need none of our dependencies' headers or flags.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
add_library(berth_library SHARED $<TARGET_OBJECTS:berth_client>)
add_library(berth::client ALIAS berth_library)
target_link_libraries(berth_library PRIVATE berth_aws berth_json berth_crypto)
target_include_directories(berth_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(berth_library INTERFACE cxx_std_20)
set_target_properties(berth_library PROPERTIES
  OUTPUT_NAME berth EXPORT_NAME client CXX_VISIBILITY_PRESET hidden
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT APPLE)
  target_link_options(berth_library PRIVATE LINKER:--exclude-libs,ALL)
  # Clang leaves a sanitizer's symbols to the program.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(berth_library PRIVATE LINKER:--no-undefined)
  endif()
endif()

if(BERTH_PORTABLE)
  # The compiler of a program that uses the library may be older, and so may its C++ library.
  target_link_libraries(berth_library INTERFACE $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/libstdc++.so.6>)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
# A program that asks for an earlier version still compiles, but must be linked again: hence SOVERSION.
write_basic_package_version_file(berth-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS berth_library EXPORT berth COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/berth TYPE INCLUDE COMPONENT library)
install(EXPORT berth NAMESPACE berth:: FILE berth-targets.cmake DESTINATION ${package_folder} COMPONENT library)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/berth-config.cmake "include(\${CMAKE_CURRENT_LIST_DIR}/berth-targets.cmake)\n")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/berth-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/berth-config-version.cmake
  DESTINATION ${package_folder} COMPONENT library)
