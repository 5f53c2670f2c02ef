berth_test(crypto USES berth_crypto)
