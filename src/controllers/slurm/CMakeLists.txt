berth_module(slurm USES berth_common PRIVATE berth_crypto berth_fleet)
