berth_test(simulation USES berth_model berth_service)
