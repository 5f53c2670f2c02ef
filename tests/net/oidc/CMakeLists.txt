berth_test(oidc USES berth_oidc berth_crypto berth_os)
