#!/bin/sh
# Runs once on each new control plane node, before it joins. Install your agents here.
set -eu
mkdir -p /etc/inventory
hostname >/etc/inventory/name
