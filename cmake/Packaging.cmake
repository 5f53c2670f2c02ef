# Installs the program and its manuals, and describes the .deb. src/client installs the library.
include(GNUInstallDirs)

set(made ${PROJECT_BINARY_DIR}/manuals)
add_custom_command(
  OUTPUT ${made}/berth.1.gz ${made}/berth ${made}/_berth
  COMMAND ${CMAKE_COMMAND} -E make_directory ${made}
  COMMAND berth manual man > ${made}/berth.1
  COMMAND gzip -9nf ${made}/berth.1
  COMMAND berth completion bash > ${made}/berth
  COMMAND berth completion zsh > ${made}/_berth
  DEPENDS berth
  COMMENT "Writing the man page and completions")
add_custom_target(manuals ALL DEPENDS ${made}/berth.1.gz)

install(TARGETS berth)
install(FILES ${made}/berth.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/berth DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${made}/_berth DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(FILES deploy/systemd/berth.service DESTINATION lib/systemd/system)

if(BERTH_PORTABLE)
  install(FILES LICENSE deploy/Containerfile TYPE DOC)
  install(DIRECTORY drivers TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
  return()
endif()

install(FILES LICENSE TYPE DOC RENAME copyright)
install(PROGRAMS drivers/berth-ssh-driver DESTINATION ${CMAKE_INSTALL_DATADIR}/berth)
install(DIRECTORY drivers/ssh-node DESTINATION ${CMAKE_INSTALL_DATADIR}/berth)

# The manual's links name files by their places in the source, and these lead from there to the installed ones.
function(link_from_manual name target)
  file(RELATIVE_PATH path ${CMAKE_INSTALL_FULL_DOCDIR} ${target})
  file(MAKE_DIRECTORY ${made})
  file(CREATE_LINK ${path} ${made}/${name} SYMBOLIC)
  install(FILES ${made}/${name} TYPE DOC)
endfunction()
link_from_manual(LICENSE ${CMAKE_INSTALL_FULL_DOCDIR}/copyright)
link_from_manual(drivers ${CMAKE_INSTALL_FULL_DATADIR}/berth)
link_from_manual(include ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Berth project")
set(CPACK_PACKAGE_DESCRIPTION
    "Finds, buys and watches reserved GPUs on AWS, and offers your own through the
EC2 protocol and on Kubernetes. With the C++ client library.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS jq)
# For the SSH driver. ssh must find the unit's user, which only systemd knows.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, openssh-client, libnss-systemd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
