berth_test(os USES berth_os)
