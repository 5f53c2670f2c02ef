berth_module(store USES berth_ledger berth_sql)
