# The podspec names its container after the function, not the Environment, so it is a third one, with no image. After
# fission/fission issue 2034.
include: [environment.yaml, package.yaml, newdeploy.yaml, trigger.yaml]
change:
  Environment/text: {spec: {runtime: {podspec: {containers: [{name: hello, env: [{name: COLOUR, value: blue}]}]}}}}
at_fault: Environment/text
cause: image
steps:
- fix:
    edit:
      Environment/text: {spec: {runtime: {podspec: {containers: [{name: text, env: [{name: COLOUR, value: blue}]}]}}}}
