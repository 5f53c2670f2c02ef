berth_module(common USES berth_api berth_client berth_httpd berth_os)
