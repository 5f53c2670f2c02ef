berth_test(kube USES berth_kube berth_os)
