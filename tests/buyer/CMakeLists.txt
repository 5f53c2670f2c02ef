berth_test(buyer USES berth_buyer)
