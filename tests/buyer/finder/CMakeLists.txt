berth_test(finder USES berth_finder)
