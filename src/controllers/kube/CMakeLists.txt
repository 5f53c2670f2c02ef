find_package(OpenSSL 3 REQUIRED GLOBAL)
berth_module(kube USES berth_common berth_httpd PRIVATE berth_crypto berth_fleet OpenSSL::Crypto)

# Each install/templates/NAME.yaml becomes a string literal: #include "NAME.yaml.inc".
file(GLOB templates CONFIGURE_DEPENDS install/templates/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
foreach(template IN LISTS templates)
  cmake_path(GET template FILENAME name)
  file(READ ${template} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"yaml(@text@)yaml\"\n" @ONLY)
endforeach()
target_include_directories(berth_kube PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
