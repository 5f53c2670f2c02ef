berth_module(watch USES berth_finder berth_launch)
