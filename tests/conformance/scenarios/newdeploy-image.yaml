# The image of a newdeploy function's runtime cannot be pulled.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {image: lab/absent}}}
at_fault: Function/hello
cause: lab/absent
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {image: lab/runtime}}}
