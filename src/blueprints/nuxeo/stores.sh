#!/bin/sh
# Makes Java stores from PEM files. After two folders come four arguments for each store: its name, the name of its
# password file, its certificates and, for a key store, its private key. An empty argument stands for none.
set -eu
plain=$1
cd "$2"
shift 2
rm -rf ./..work
mkdir ..work
for file in "$plain"/* "$plain"/.[!.]*; do
  if [ -e "$file" ]; then cp -RLf "$file" .; fi
done
while [ $# -gt 0 ]; do
  store=./$1 password_file=$2 certificates=$3 key=$4
  shift 4
  case $store in
  *.p12 | *.pfx) type=PKCS12 ;;
  *) type=JKS ;;
  esac
  rm -f "$store" ..work/*
  if [ -n "$key" ]; then
    openssl pkcs12 -export -name user -in "$certificates" -inkey "$key" -passout env:STORE_PASSWORD -out ..work/pair
    keytool -importkeystore -noprompt -srckeystore ..work/pair -srcstoretype PKCS12 -srcstorepass:env STORE_PASSWORD \
      -destkeystore "$store" -deststoretype "$type" -deststorepass:env STORE_PASSWORD
  else
    # keytool takes only the first certificate of a file.
    count=0
    while IFS= read -r line || [ -n "$line" ]; do
      case $line in
      -----BEGIN\ CERTIFICATE*) count=$((count + 1)) ;;
      esac
      if [ "$count" != 0 ]; then printf '%s\n' "$line" >>"..work/$count"; fi
    done <"$certificates"
    if [ "$count" = 0 ]; then
      echo "there is no PEM certificate for $store" >&2
      exit 1
    fi
    for one in ..work/*; do
      keytool -importcert -noprompt -alias "${one#*/}" -file "$one" \
        -keystore "$store" -storetype "$type" -storepass:env STORE_PASSWORD
    done
  fi
  if [ -n "$password_file" ]; then printf %s "$STORE_PASSWORD" >"./$password_file"; fi
done
rm -rf ./..work
