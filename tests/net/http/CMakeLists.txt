# The client and the server are tested against each other.
berth_test(http USES berth_http berth_httpd berth_os)
