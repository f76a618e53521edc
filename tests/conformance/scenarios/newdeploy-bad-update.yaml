# An update whose new pod crashes, while the old pod goes on serving.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
steps:
- run: |-
    kubectl patch environment text --namespace $NAME --type merge --patch '{"spec": {"runtime": {"image": "lab/crash"}}}'
  warns: Function/hello
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
