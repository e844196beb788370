name: baton
description: A self-managed Kubernetes cluster on Azure, upgraded by a version bump
runtime:
  name: nodejs
  options:
    typescript: false
main: dist/index.js
