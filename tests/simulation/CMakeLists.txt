berth_test(simulation USES berth_model berth_service)

# It also runs for hours, and the linker would prefer its unoptimised templates to those of the ledger.
target_compile_options(simulation_test PRIVATE -O2)
