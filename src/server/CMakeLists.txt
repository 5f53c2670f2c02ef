berth_module(server USES berth_aws berth_httpd berth_service PRIVATE berth_api berth_crypto berth_oidc)

# The console's packages are installed in the build folder, so that building leaves the source as it was.
find_program(BERTH_NODE node REQUIRED)
find_program(BERTH_NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(tools ${CMAKE_CURRENT_BINARY_DIR}/console)
set(tool_files ${web}/package.json ${web}/package-lock.json ${web}/bundle.mjs)
file(MAKE_DIRECTORY ${tools})
add_custom_command(
  OUTPUT ${tools}/installed
  COMMAND ${CMAKE_COMMAND} -E copy ${tool_files} .
  COMMAND ${BERTH_NPM} ci --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  DEPENDS ${tool_files}
  WORKING_DIRECTORY ${tools}
  COMMENT "Installing the console's npm packages")
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${web}/src/*)
add_custom_command(
  OUTPUT ${tools}/console_files.cpp
  COMMAND ${BERTH_NODE} bundle.mjs ${web}/src console_files.cpp
  DEPENDS ${tools}/installed ${console_sources}
  WORKING_DIRECTORY ${tools}
  COMMENT "Bundling the console")
target_sources(berth_server PRIVATE ${tools}/console_files.cpp)
