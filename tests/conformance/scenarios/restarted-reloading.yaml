# A runtime that saves its function loads it again after a restart, as Fission's Python runtime does.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Package/hello: {spec: {deployment: {literal: c2F2ZWQ=}}}  # "saved"
run: |-
  answered /$NAME
  call /$NAME?exit
  answered /$NAME
  await 35
  answered /$NAME
