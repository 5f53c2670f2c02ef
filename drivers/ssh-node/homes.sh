# shellcheck shell=sh disable=SC2154,SC2034
# Homes that outlive their logins. Each lies in STORE/OWNER/ORDER.INSTANCE/home, beside `until`, the time when
# it expires, and `stopped` if its instance may come back for it. Only root may enter the store, since the uids
# in it have passed to others. Nodes may share it, so a home is claimed by renaming it.

store=${shared_store:-/home/.berth-kept}

open_store() {
  [ -z "$shared_store" ] || [ -d "$store" ] || die "this node has no $store, the folder for kept homes"
  mkdir -p "$store"
  chown 0 "$store"
  chmod 700 "$store"
}

# move_whole FROM TO: TO appears complete or not at all. Between file systems FROM stays, for the caller to delete.
move_whole() {
  if [ "$(stat -c %d:%m "$1")" = "$(stat -c %d:%m "${2%/*}")" ]; then
    mv -T "$1" "$2"
  else
    rm -rf "$2.part"
    cp -a --one-file-system "$1" "$2.part"
    sync -f "$2.part"
    mv -T "$2.part" "$2"
  fi
}

# Renamed first, so that half a home is never taken for a whole one.
discard() { if mv -T "$1" "$store/gone.${1##*/}" 2>/dev/null; then rm -rf "$store/gone.${1##*/}"; fi; }

delete_expired_homes() {
  for entry in "$store"/*-*/*; do
    if [ -e "$entry/until" ] && [ "$(cat "$entry/until")" -le "$(date +%s)" ]; then discard "$entry"; fi
  done
  rm -rf "$store"/gone.* 2>/dev/null || true
}

keep_home() {
  [ -n "$keep_seconds" ] && [ -n "$(recorded "$1" home)" ] && [ -d "$(home_of "$1")" ] || return 0
  open_store
  entry=$store/$(recorded "$1" home)
  mkdir -p "$entry"
  echo $(($(date +%s) + keep_seconds)) | put "$entry/until"
  [ -z "$keeps_data" ] || : >"$entry/stopped"
  [ -d "$entry/home" ] || move_whole "$(home_of "$1")" "$entry/home"
  rm "$records/$1/home"
}

# The homes that this instance may have: its own, then those that its owner's others have left, latest first.
homes_on_offer() {
  for entry in "$store/$owner"/[0-9]*; do
    [ -d "$entry/home" ] || continue
    if [ "${entry##*.}" = "$instance_id" ]; then
      echo "1 $(cat "$entry/until") ${entry##*/}"
    elif [ ! -e "$entry/stopped" ]; then
      echo "0 $(cat "$entry/until") ${entry##*/}"
    fi
  done | sort -k1,1nr -k2,2nr -k3,3nr | cut -d' ' -f3
}

# Gathers them in $claim/home. Instances that ran side by side left several, and the rest become its subfolders.
claim_homes() {
  for name in $(homes_on_offer); do
    if [ ! -d "$claim" ]; then
      mv -T "$store/$owner/$name" "$claim" 2>/dev/null || true
    elif mv -T "$store/$owner/$name/home" "$claim/home/home-of-${name#*.}" 2>/dev/null; then
      discard "$store/$owner/$name"
    fi
  done
}

bring_home() {
  delete_expired_homes
  [ -n "$keep_seconds" ] || return 0
  claim=$store/$owner/claimed.$instance_id
  # Once the home is recorded the tenant may have used it, and a repeat must leave it alone.
  if [ -z "$(recorded "$login" home)" ]; then
    open_store
    claim_homes
    home=$(home_of "$login")
    if [ -d "$claim/home" ]; then
      echo "Your earlier files are back." | put "$records/$login/news"
      find "$claim/home" -xdev ! -uid 0 -exec chown -h "$login:" {} +
      chmod 700 "$claim/home"
      rm -rf --one-file-system "$home"
      move_whole "$claim/home" "$home"
    elif [ "$action" = start ] && [ ! -d "$claim" ]; then
      echo "No kept home was found here, so this one is new." | put "$records/$login/news"
    fi
    echo "$owner/$id.$instance_id" | put "$records/$login/home"
  fi
  discard "$claim"
  news=$(recorded "$login" news)
}
