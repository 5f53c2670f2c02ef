berth_test(fleet USES berth_fleet)
