# Single sign-on, for `berth admin sso set`. docs/sign-in.md explains each key.
issuer: https://login.example.edu
client_id: berth
client_secret: replace-me
scopes: [openid, profile, email, offline_access]
access_lasts: 1h

groups:
  - {group: vision-lab, account: vision, role: member}
  - {group: vision-leads, account: vision, role: admin}
  - {group: speech-lab, account: speech, role: member}
