# Written by `make chart` from controller/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenantstatuses.nsdash.io
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
spec:
  group: nsdash.io
  scope: Namespaced
  names: {kind: TenantStatus, plural: tenantstatuses, singular: tenantstatus}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Health, type: string, jsonPath: .status.health}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Served, type: string, jsonPath: '.status.conditions[?(@.type=="Served")].status'}
    - {name: Findings, type: integer, jsonPath: .status.findingCount}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Healthy")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        description: What nsdash says of the tenant in this namespace.
        x-kubernetes-validations:
        - rule: self.metadata.name == 'nsdash'
          message: a namespace has one TenantStatus, and its name is nsdash
        properties:
          spec: {type: object, description: It has no fields.}
          status:
            type: object
            # With no status at all, kstatus would take a new object for a ready one.
            default: {observedGeneration: -1}
            properties:
              observedGeneration: {type: integer, description: It is -1 until nsdash has written the status.}
              phase: {type: string, description: How far nsdash is with its own job.}
              health: {type: string, description: 'From the worst finding: ok, warning, error or unknown.'}
              conditions:
                type: array
                description: Ready, Served and Healthy.
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string}
                    status: {type: string, enum: ["True", "False", Unknown]}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer}
                    lastTransitionTime: {type: string, format: date-time}
              findingCount: {type: integer, description: 'All findings, listed or not.'}
              findings:
                type: array
                description: What is wrong, with errors first.
                maxItems: 20
                items:
                  type: object
                  properties:
                    severity: {type: string}
                    reason: {type: string}
                    object: {type: string}
                    message: {type: string}
                    fix: {type: string}
                    since: {type: string, format: date-time}
