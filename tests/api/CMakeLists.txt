berth_test(api USES berth_api berth_ledger)
