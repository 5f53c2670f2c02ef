berth_test(aws USES berth_aws)
