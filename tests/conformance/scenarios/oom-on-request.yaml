# A pooled function's code takes all its memory on a request. Its container is killed and restarts, in a pod that has
# left the pool. After fission/fission issue 1676.
releases: {"1.27": [dynamic]}
include: [environment.yaml, package.yaml, poolmgr.yaml, trigger.yaml]
change:
  # "greedy"
  Package/hello: {spec: {deployment: {literal: Z3JlZWR5}}}
run: |-
  await quiet
  burst /$NAME 1
  await 5
  burst /$NAME 1
  await 5
  burst /$NAME 1
at_fault: Function/hello
cause: memory
steps:
- fix:
    first: fission package update --namespace $NAME --name hello --code $NAME.txt --force
