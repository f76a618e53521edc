# Written by `make chart` from controller/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenantprofiles.nsdash.io
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
spec:
  group: nsdash.io
  scope: Cluster
  names: {kind: TenantProfile, plural: tenantprofiles, singular: tenantprofile}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Matched, type: integer, jsonPath: .status.matched}
    - {name: In order, type: integer, jsonPath: .status.inOrder}
    - {name: Failed, type: integer, jsonPath: .status.failed}
    - {name: On remove, type: string, jsonPath: .spec.onRemove}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        description: Objects that nsdash keeps in each managed namespace that it selects.
        required: [spec]
        properties:
          metadata:
            type: object
            properties:
              name: {type: string, maxLength: 63}  # It becomes the value of a label.
          spec:
            type: object
            required: [objects]
            properties:
              namespaceSelector:
                type: object
                description: Chooses among the managed namespaces. Empty means all of them.
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
                  matchExpressions:
                    type: array
                    maxItems: 100
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string, minLength: 1}
                        operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                        values: {type: array, items: {type: string}}
                      x-kubernetes-validations:
                      - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                        message: In and NotIn need values, and Exists and DoesNotExist take none
              onRemove:
                type: string
                description: Whether its objects are deleted or kept when a namespace is offboarded.
                enum: [delete, keep]
                default: delete
              objects:
                type: array
                description: >-
                  Manifests of namespaced kinds, but no Secret. In string values, ${namespace}, ${labels.KEY} and
                  ${annotations.KEY} are filled in, and $$ is a dollar sign.
                maxItems: 100
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              observedGeneration: {type: integer, description: The generation that the counts are for.}
              matched: {type: integer, description: The managed namespaces that it selects.}
              inOrder: {type: integer, description: Those that have all of its objects as it wants them.}
              failed: {type: integer, description: Those in which one of its objects cannot be as it wants.}
              waiting: {type: integer, description: 'The others, which are paused or have yet to be updated.'}
              held: {type: integer, description: Namespaces in which objects of it are held.}
              conditions:
                type: array
                description: Ready is True when it is valid and all that it selects are in order.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer}
                    lastTransitionTime: {type: string, format: date-time}
