berth_test(launch USES berth_launch)
