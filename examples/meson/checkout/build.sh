#!/bin/sh
# Puts the gpuas program, library and header in the folder $1. What has not changed keeps its time stamp.
set -eu
DESTDIR= LIBDIR=lib "$(dirname "$0")/../../../tools/capi/install.sh" "$1/prefix"
for file in bin/gpuas lib/libgpuas.a include/gpuas.h; do
    cmp -s "$1/prefix/$file" "$1/${file#*/}" || cp "$1/prefix/$file" "$1"
done
