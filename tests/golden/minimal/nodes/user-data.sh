#!/bin/sh
set -eu
[ -d /usr/local/bin ] || mkdir -p /usr/local/bin
cd /usr/local/bin
intact() { [ -f "$1" ] && echo "50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c  $1" | sha256sum -c >/dev/null 2>&1; }
fetch() (
 for pause in 0 1 3 9 27 60 80; do
  [ $pause = 0 ] || sleep $pause
  for url; do
   curl -fsSLy20 -o.new "$url" || wget -qT20 -t1 -O.new "$url" || continue
   intact .new && chmod 755 .new && mv .new nodeup && return
  done
 done
 echo 'nodeup: no download with the right sha256' | tee /dev/console
 false
)
intact nodeup || fetch https://files.example.com/nodeup-linux-amd64
exec ./nodeup apply --config - <<'NODEUP_CONFIG'
(nodeup.json, gzipped, in base64)
NODEUP_CONFIG
