berth_test(api USES berth_api berth_ledger)

add_test(NAME api_generated COMMAND ${PROJECT_SOURCE_DIR}/scripts/generate-api --check)
