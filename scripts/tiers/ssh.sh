# shellcheck shell=bash
# The SSH node driver, against a real sshd. Debian's would also start a service on every address.
need_conda openssh
need_python
need_packages iproute2 procps python3
# Only the test's nodes get these: installed, cloud-init would take over this machine's next boot.
need_unpacked sudo cloud-init lsb-release python3-{blinker,certifi,chardet,charset-normalizer,configobj,idna,jinja2} \
  python3-{attr,json-pointer,jsonpatch,jsonschema,jwt,markupsafe,netifaces,oauthlib,pyrsistent,requests,serial} \
  python3-{six,urllib3,yaml} libyaml-0-2
export BERTH_NODE_PACKAGES=$UNPACKED
need_build berth
run_pytest tests/interop --numprocesses "$JOBS" -m ssh
