# What the ledger's property tests and the simulation share: random commands, and a model that judges them.
berth_module(model USES berth_ledger)
