# A university's lab: people book a few GPUs for a few hours, free of charge.
#
# `berth admin account create NAME`, run with the operator's key, makes a team's account. Its admin then gives
# each student a key and an allowance: see docs/people.md. Give them the server's address and docs/start-booking.md.
instance_types:
  - {name: h100.8x, accelerator: H100, accelerators: 8, accelerator_memory_gib: 80, vcpus: 128, memory_gib: 1024}
  - {name: l40s.4x, accelerator: L40S, accelerators: 4, accelerator_memory_gib: 48, vcpus: 64, memory_gib: 512}

prices:
  h100.8x: 0
  l40s.4x: 0

islands:
  - name: research
    region: us-east-1          # only a name, and the one that AWS's tools take by default
    zone: us-east-1a
    instance_type: h100.8x
    nodes: "hopper[1-4]"
    addresses: "10.0.1.[1-4]"  # in the order of the nodes
    sizes: [1, 2, 4]           # also sells h100.8x-1g, -2g and -4g

  - name: teaching
    region: us-east-1
    zone: us-east-1a
    instance_type: l40s.4x
    nodes: "ada[01-12]"
    addresses: "10.0.2.[1-12]"
    sizes: [1, 2]
    spares: 1

policy:
  block_step: 1h               # blocks start on any hour, and last whole hours
  time_zone: Europe/Berlin
  warn_before: 15m
  terminate_before: 5m         # work ends at five to, so that the next booking starts on the hour
  turnaround: 5m
  booking_horizon: 182d        # a term's classes can be booked at its start
  free_cancellation: 0m        # until the booking starts
  give_back_refund: 1
  over_budget: end             # or a reservation with no end date would run on past an allowance

# With a driver, a booking gets a login that is confined to its GPUs. See docs/drivers.md.
# driver: /opt/berth/drivers/berth-ssh-driver    # with the Debian package: /usr/share/berth/berth-ssh-driver
