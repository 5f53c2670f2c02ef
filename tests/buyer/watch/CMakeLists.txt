berth_test(watch USES berth_watch)
