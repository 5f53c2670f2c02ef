"""What has been released, as the released program itself showed it. record_release.py writes it down."""
