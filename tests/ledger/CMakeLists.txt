berth_test(ledger USES berth_model)
