berth_test(slurm USES berth_slurm berth_model)
