berth_test(reports USES berth_model)
