berth_module(ledger USES berth_core)
