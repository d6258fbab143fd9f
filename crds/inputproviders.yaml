# Written by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    trimtab.dev/crd: "true"
  name: inputproviders.trimtab.dev
spec:
  group: trimtab.dev
  names:
    kind: InputProvider
    plural: inputproviders
    singular: inputprovider
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.count
      name: Inputs
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A list of inputs, for each of which an Instance renders its resources.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where a list of inputs comes from.
            properties:
              filter:
                description: CEL over `input`. Only inputs for which it is true are kept.
                minLength: 1
                type: string
              gitBranches:
                description: One input for each branch, with `name` and `commit`.
                properties:
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: An `http(s)://` or SSH URL.
                    minLength: 1
                    type: string
                required:
                - url
                type: object
              gitDirectories:
                description: One input for each matching directory, with `name` and `path`.
                properties:
                  glob:
                    description: Paths from the root of the repository, such as `apps/*`. `*` stays within one name, and `**` is any number of directories.
                    maxLength: 1000
                    minLength: 1
                    type: string
                  ref:
                    description: A branch, tag, full commit, `refs/…` name, or semver range over tags. Without it, the remote's HEAD.
                    minLength: 1
                    type: string
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: An `http(s)://` or SSH URL.
                    minLength: 1
                    type: string
                required:
                - url
                - glob
                type: object
              gitFiles:
                description: One input for each matching YAML or JSON file, with `name`, `path` and `data`.
                properties:
                  glob:
                    description: Paths from the root of the repository, such as `apps/*`. `*` stays within one name, and `**` is any number of directories.
                    maxLength: 1000
                    minLength: 1
                    type: string
                  ref:
                    description: A branch, tag, full commit, `refs/…` name, or semver range over tags. Without it, the remote's HEAD.
                    minLength: 1
                    type: string
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: An `http(s)://` or SSH URL.
                    minLength: 1
                    type: string
                required:
                - url
                - glob
                type: object
              gitTags:
                description: One input for each tag, with `name` and `commit`.
                properties:
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: An `http(s)://` or SSH URL.
                    minLength: 1
                    type: string
                required:
                - url
                type: object
              interval:
                default: 5m
                description: How often a repository or registry is asked.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                type: string
              limit:
                description: Keep at most this many inputs, after `filter`.
                minimum: 1
                type: integer
              objects:
                description: One input for each matching live object, with `name`, `namespace`, `labels` and `annotations`.
                properties:
                  apiVersion:
                    default: v1
                    description: The objects' API version.
                    minLength: 1
                    type: string
                  kind:
                    description: The objects' kind.
                    minLength: 1
                    type: string
                  namespace:
                    description: 'Where to look. Default: the provider''s namespace.'
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  selector:
                    description: 'Which objects. Default: all.'
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: One entry of `matchExpressions`.
                          properties:
                            key:
                              description: The label.
                              maxLength: 317
                              pattern: ^[A-Za-z0-9](?:[-A-Za-z0-9_./]*[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: How the label relates to `values`.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: For `In` and `NotIn`.
                              items:
                                maxLength: 63
                                pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: Labels that must all be there.
                        type: object
                    type: object
                required:
                - kind
                type: object
              ociTags:
                description: One input for each tag, with `name`.
                properties:
                  insecure:
                    default: false
                    description: Reach the registry over plain HTTP.
                    type: boolean
                  secretRef:
                    description: Credentials for the registry.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: A repository in a registry.
                    pattern: ^oci://.+
                    type: string
                required:
                - url
                type: object
              pullRequests:
                description: One input for each open pull request, with `number`, `title`, `branch`, `commit`, `author` and `labels`.
                properties:
                  apiUrl:
                    description: 'The host''s API, or just its origin. Default: that of github.com or gitlab.com. Gitea has none.'
                    minLength: 1
                    type: string
                  forks:
                    default: false
                    description: Also requests from forks, whose content anyone may have written.
                    type: boolean
                  labels:
                    description: Only requests that have all of these labels.
                    items:
                      minLength: 1
                      type: string
                    type: array
                  provider:
                    description: The kind of host. Forgejo is `Gitea`.
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    type: string
                  repository:
                    description: '`owner/name`, or GitLab''s path with its groups.'
                    minLength: 1
                    type: string
                  secretRef:
                    description: A `token` that may read pull requests, or the keys of a GitHub App.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username` and `password`, `token`, `.dockerconfigjson`, or `identity` and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - provider
                - repository
                type: object
              serviceAccountName:
                description: Read as this ServiceAccount of the provider's namespace.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              static:
                description: One input for each mapping, as written.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-validations:
            - message: give exactly one of static, objects, gitBranches, gitTags, ociTags, gitDirectories, gitFiles and pullRequests
              rule: '[has(self.static), has(self.objects), has(self.gitBranches), has(self.gitTags), has(self.ociTags), has(self.gitDirectories), has(self.gitFiles), has(self.pullRequests)].filter(set, set).size() == 1'
          status:
            default:
              observedGeneration: -1
            description: The inputs that the last successful poll found.
            properties:
              conditions:
                description: The state, in the form that `kubectl wait` and kstatus read.
                items:
                  description: One aspect of the state, in Kubernetes' usual form.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                    message:
                      description: The object, the cause and what to do.
                      type: string
                    observedGeneration:
                      description: The generation that this describes.
                      type: integer
                    reason:
                      description: The cause, as one word.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: '`Ready` always; `Reconciling`, `Stalled`, `Suspended` and `Pinned` while they are true.'
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              count:
                description: How many there are.
                type: integer
              inputs:
                description: The inputs. A failed poll keeps the last ones.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastHandledReconcileAt:
                description: The last value of `trimtab.dev/reconcile-at` that was acted on.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                type: integer
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
