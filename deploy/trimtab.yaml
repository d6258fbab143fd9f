# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
  name: trimtab-system
---
# Source: trimtab/templates/operator.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trimtab
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
    app.kubernetes.io/component: operator
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: "trimtab"
      app.kubernetes.io/component: operator
---
# Source: trimtab/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: trimtab
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
---
# Source: trimtab/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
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
                description: CEL over `input`. Only inputs for which it is true are
                  kept.
                minLength: 1
                type: string
              gitBranches:
                description: One input for each branch, with `name` and `commit`.
                properties:
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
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
                description: One input for each matching directory, with `name` and
                  `path`.
                properties:
                  glob:
                    description: Paths from the root of the repository, such as `apps/*`.
                      `*` stays within one name, and `**` is any number of directories.
                    maxLength: 1000
                    minLength: 1
                    type: string
                  ref:
                    description: A branch, tag, full commit, `refs/…` name, or semver
                      range over tags. Without it, the remote's HEAD.
                    minLength: 1
                    type: string
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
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
                description: One input for each matching YAML or JSON file, with `name`,
                  `path` and `data`.
                properties:
                  glob:
                    description: Paths from the root of the repository, such as `apps/*`.
                      `*` stays within one name, and `**` is any number of directories.
                    maxLength: 1000
                    minLength: 1
                    type: string
                  ref:
                    description: A branch, tag, full commit, `refs/…` name, or semver
                      range over tags. Without it, the remote's HEAD.
                    minLength: 1
                    type: string
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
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
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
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
                description: One input for each matching live object, with `name`,
                  `namespace`, `labels` and `annotations`.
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
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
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
                description: One input for each open pull request, with `number`,
                  `title`, `branch`, `commit`, `author` and `labels`.
                properties:
                  apiUrl:
                    description: 'The host''s API, or just its origin. Default: that
                      of github.com or gitlab.com. Gitea has none.'
                    minLength: 1
                    type: string
                  forks:
                    default: false
                    description: Also requests from forks, whose content anyone may
                      have written.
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
                    description: A `token` that may read pull requests, or the keys
                      of a GitHub App.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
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
            - message: give exactly one of static, objects, gitBranches, gitTags,
                ociTags, gitDirectories, gitFiles and pullRequests
              rule: '[has(self.static), has(self.objects), has(self.gitBranches),
                has(self.gitTags), has(self.ociTags), has(self.gitDirectories), has(self.gitFiles),
                has(self.pullRequests)].filter(set, set).size() == 1'
          status:
            default:
              observedGeneration: -1
            description: The inputs that the last successful poll found.
            properties:
              conditions:
                description: The state, in the form that `kubectl wait` and kstatus
                  read.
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
                      description: '`Ready` always; `Reconciling`, `Stalled`, `Suspended`
                        and `Pinned` while they are true.'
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
                description: The last value of `trimtab.dev/reconcile-at` that was
                  acted on.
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
---
# Source: trimtab/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    trimtab.dev/crd: "true"
  name: instances.trimtab.dev
spec:
  group: trimtab.dev
  names:
    kind: Instance
    plural: instances
    shortNames:
    - inst
    singular: instance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.source.version
      name: Version
      type: string
    - jsonPath: .status.inventory.objects
      name: Objects
      type: integer
    - jsonPath: .status.summary
      name: Summary
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of objects that Trimtab renders, applies, repairs and prunes.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to render, and how to apply it.
            properties:
              approval:
                default: Automatic
                description: With `Manual`, each new revision waits for `trimtab approve`.
                enum:
                - Automatic
                - Manual
                type: string
              chart:
                description: A Helm chart.
                properties:
                  digest:
                    description: Pins the chart's content, as `status.source.digest`
                      shows it. In a Helm repository it is trusted in place of the
                      index's digest. In a registry it names the manifest, whatever
                      `version` says.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  insecure:
                    default: false
                    description: Reach a registry over plain HTTP.
                    type: boolean
                  name:
                    description: The chart's name.
                    minLength: 1
                    type: string
                  repo:
                    default: embedded
                    description: A Helm repository (`https://`, `http://`), a registry
                      path (`oci://`), or `embedded` for a chart directory or `.tgz`
                      under the operator's `--charts-dir`.
                    pattern: ^(embedded|(https?|oci)://.+)$
                    type: string
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  verify:
                    description: Render the chart only if it has a trusted cosign
                      signature or provenance file.
                    properties:
                      identities:
                        description: The identities that are trusted, for a source
                          in a registry.
                        items:
                          description: Who may make a keyless cosign signature.
                          properties:
                            issuer:
                              description: The OIDC issuer in the certificate, exactly.
                              minLength: 1
                              type: string
                            subject:
                              description: A glob for the certificate's e-mail address
                                or URI.
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        type: array
                      secretRef:
                        description: The keys that are trusted.
                        properties:
                          name:
                            description: A Secret in the same namespace with `*.pub`
                              (cosign), `*.asc` (OpenPGP) or `*.sshpub` (SSH) keys,
                              or Sigstore's `trusted_root.json`.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: verify needs secretRef or identities
                      rule: has(self.secretRef) || (has(self.identities) && size(self.identities)
                        > 0)
                  version:
                    description: An exact version or a Helm-style range. Without it,
                      the newest stable version.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              cluster:
                description: 'The cluster that the objects go to. Default: the one
                  that the Instance is in.'
                properties:
                  secretRef:
                    description: Its address and credentials. The Secret is watched.
                    properties:
                      key:
                        description: 'The key of the kubeconfig. Default: `value`,
                          `value.yaml` or `kubeconfig`.'
                        minLength: 1
                        type: string
                      name:
                        description: A Secret in the same namespace with a kubeconfig,
                          or with Argo CD's `server` and `config`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              components:
                description: Kustomize components, relative to the source's `path`.
                items:
                  minLength: 1
                  type: string
                type: array
              configMap:
                description: A ConfigMap whose keys are the files to render.
                properties:
                  name:
                    description: A ConfigMap in the same namespace. Each of its keys
                      is read as a file.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              createNamespace:
                default: false
                description: Create `targetNamespace` if it is missing. It is never
                  deleted.
                type: boolean
              decryption:
                description: Decrypt the SOPS files that the render reads. A nested
                  Instance inherits it, unless its own names a Secret or is `{}`.
                properties:
                  secretRef:
                    description: The keys. It may be left out where the operator runs
                      with `--sops-operator-keys`.
                    properties:
                      name:
                        description: A Secret in the same namespace whose `*.agekey`
                          entries are age identities.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  verifyMac:
                    default: true
                    description: Refuse a file that was changed without `sops` after
                      it was encrypted.
                    type: boolean
                type: object
              deletionPolicy:
                default: Delete
                description: With `Orphan`, deleting the Instance leaves every object
                  in place.
                enum:
                - Delete
                - Orphan
                type: string
              dependsOn:
                description: Objects that must be healthy before a new revision is
                  applied.
                items:
                  description: An object that has to be healthy before a new revision
                    is applied.
                  properties:
                    apiVersion:
                      description: The object's API version. Needed only where the
                        kind alone is ambiguous.
                      minLength: 1
                      type: string
                    kind:
                      default: Instance
                      description: The object's kind.
                      minLength: 1
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[^/%]+$
                      type: string
                    namespace:
                      description: 'The object''s namespace. Default: the Instance''s.'
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    ready:
                      description: A CEL expression that is true if the object, `self`,
                        is ready. It replaces the usual health rule.
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              dialect:
                description: The tool that the source was written for. Trimtab then
                  honours that tool's annotations. The default is `Trimtab`.
                enum:
                - Trimtab
                - Flux
                - ArgoCD
                type: string
              driftPolicy:
                default: Repair
                description: What to do when someone else changes or deletes an object.
                enum:
                - Repair
                - Report
                - Ignore
                type: string
              force:
                default: false
                description: Delete and recreate an object if an immutable field changes.
                  Objects that hold data are not recreated.
                type: boolean
              git:
                description: A directory in a Git repository.
                properties:
                  path:
                    default: .
                    description: The directory to render, from the root of the repository.
                    type: string
                  ref:
                    description: A branch, tag, full commit, `refs/…` name, or semver
                      range over tags. Without it, the remote's HEAD.
                    minLength: 1
                    type: string
                  secretRef:
                    description: Credentials for the repository.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  submodules:
                    description: 'Fetch the submodules too, and theirs. Default: false.'
                    type: boolean
                  url:
                    description: An `http(s)://` or SSH URL. An Instance that is rendered
                      from Git may leave it out to get its parent's URL, commit and
                      credentials.
                    minLength: 1
                    type: string
                  verify:
                    description: Render a commit only if it, or the tag that `ref`
                      resolved to, has a trusted signature.
                    properties:
                      identities:
                        description: The identities that are trusted, for a source
                          in a registry.
                        items:
                          description: Who may make a keyless cosign signature.
                          properties:
                            issuer:
                              description: The OIDC issuer in the certificate, exactly.
                              minLength: 1
                              type: string
                            subject:
                              description: A glob for the certificate's e-mail address
                                or URI.
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        type: array
                      secretRef:
                        description: The keys that are trusted.
                        properties:
                          name:
                            description: A Secret in the same namespace with `*.pub`
                              (cosign), `*.asc` (OpenPGP) or `*.sshpub` (SSH) keys,
                              or Sigstore's `trusted_root.json`.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      tagObject:
                        description: 'Where `ref` is a commit: the id of an annotated
                          tag of it, whose signature counts too. A parent that follows
                          a tag sets this in its nested Instances.'
                        pattern: ^([0-9a-f]{40}|[0-9a-f]{64})$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: verify needs secretRef or identities
                      rule: has(self.secretRef) || (has(self.identities) && size(self.identities)
                        > 0)
                required:
                - url
                type: object
              healthChecks:
                description: Health rules in CEL, by kind.
                items:
                  description: The health rule for a kind or an API group.
                  properties:
                    current:
                      description: A CEL expression that is true if the object, `self`,
                        is healthy. It is tried last.
                      minLength: 1
                      type: string
                    failed:
                      description: A CEL expression that is true if the object has
                        failed. It is tried second.
                      minLength: 1
                      type: string
                    group:
                      default: ""
                      description: The API group; the empty string is the core group.
                        `*.example.com` matches every group with that ending.
                      type: string
                    inProgress:
                      description: A CEL expression that is true if the object is
                        not healthy yet. It is tried first.
                      minLength: 1
                      type: string
                    kind:
                      description: The kind. Without it, the rule covers each kind
                        of the group that has no rule of its own.
                      minLength: 1
                      type: string
                    message:
                      description: The message for an object that is not healthy,
                        as plain text or as a CEL expression.
                      minLength: 1
                      type: string
                  required:
                  - current
                  type: object
                type: array
              historyLimit:
                default: 3
                description: How many past revisions to keep. The current one, the
                  last healthy one and one that awaits approval are kept in any case.
                maximum: 100
                minimum: 0
                type: integer
              ignore:
                description: Fields that are set at creation and keep their live value
                  afterwards.
                items:
                  description: Fields that keep their live value.
                  properties:
                    paths:
                      description: JSON pointers, such as `/spec/replicas`.
                      items:
                        pattern: ^/.+
                        type: string
                      minItems: 1
                      type: array
                    target:
                      description: 'The objects to which this applies. Default: all.'
                      properties:
                        group:
                          description: The API group; the empty string is the core
                            group.
                          type: string
                        kind:
                          description: The kind.
                          minLength: 1
                          type: string
                        labelSelector:
                          description: 'A selector as kubectl takes it: `app=web,tier
                            in (a,b)`.'
                          type: string
                        name:
                          description: A name or a glob.
                          minLength: 1
                          type: string
                        namespace:
                          description: The namespace.
                          minLength: 1
                          type: string
                      type: object
                  required:
                  - paths
                  type: object
                type: array
              images:
                description: Changes to images' names, tags and digests, made after
                  `patches`.
                items:
                  description: A change to the containers that have one image.
                  properties:
                    digest:
                      description: Replaces the digest, and removes the tag unless
                        `newTag` is given.
                      minLength: 1
                      type: string
                    name:
                      description: The image as it is rendered, with or without its
                        tag. `.*` stands for any text.
                      minLength: 1
                      type: string
                    newName:
                      description: Replaces the name.
                      minLength: 1
                      type: string
                    newTag:
                      description: Replaces the tag, and removes a digest.
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              inputStrategy:
                default: Flatten
                description: '`Flatten` joins the lists of inputs into one. `Permute`
                  makes every combination of their entries.'
                enum:
                - Flatten
                - Permute
                type: string
              inputs:
                description: '`resources` is rendered once for each of these, as `input`.'
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              inputsFrom:
                description: More inputs, from InputProviders.
                items:
                  description: The InputProviders to take inputs from.
                  properties:
                    name:
                      description: One InputProvider in the same namespace.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    selector:
                      description: Every InputProvider in the same namespace that
                        matches, now or later.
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
                  type: object
                  x-kubernetes-validations:
                  - message: give either name or selector
                    rule: '[has(self.name), has(self.selector)].filter(set, set).size()
                      == 1'
                maxItems: 10000
                type: array
              interval:
                default: 5m
                description: How often the source is checked for a new commit or version.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                type: string
              lookups:
                description: Values read from live objects, for expressions.
                items:
                  description: A value that is read from a live object.
                  properties:
                    apiVersion:
                      default: v1
                      description: The object's API version.
                      minLength: 1
                      type: string
                    default:
                      description: The result while the object is missing. Without
                        it, the Instance waits for the object.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    expr:
                      default: self
                      description: CEL over `self`, the object.
                      minLength: 1
                      type: string
                    kind:
                      description: The object's kind.
                      minLength: 1
                      type: string
                    name:
                      description: The object's name.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[^/%]+$
                      type: string
                    namespace:
                      description: 'The object''s namespace. Default: the Instance''s.'
                      maxLength: 63
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    variable:
                      description: The result is `lookups.<variable>` in expressions.
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                  required:
                  - variable
                  - kind
                  - name
                  type: object
                type: array
              oci:
                description: A directory in an OCI artifact.
                properties:
                  insecure:
                    default: false
                    description: Reach the registry over plain HTTP.
                    type: boolean
                  path:
                    default: .
                    description: The directory to render, from the root of the artifact.
                    type: string
                  ref:
                    default: latest
                    description: A tag, digest or semver range.
                    minLength: 1
                    type: string
                  secretRef:
                    description: Credentials for the registry.
                    properties:
                      name:
                        description: A Secret in the same namespace with `username`
                          and `password`, `token`, `.dockerconfigjson`, or `identity`
                          and `known_hosts`; and optionally `ca.crt`.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  url:
                    description: An OCI artifact that holds a tarball, as `flux push
                      artifact` or `oras push` makes it.
                    pattern: ^oci://.+
                    type: string
                  verify:
                    description: Render the artifact only if it has a trusted cosign
                      signature.
                    properties:
                      identities:
                        description: The identities that are trusted, for a source
                          in a registry.
                        items:
                          description: Who may make a keyless cosign signature.
                          properties:
                            issuer:
                              description: The OIDC issuer in the certificate, exactly.
                              minLength: 1
                              type: string
                            subject:
                              description: A glob for the certificate's e-mail address
                                or URI.
                              minLength: 1
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        type: array
                      secretRef:
                        description: The keys that are trusted.
                        properties:
                          name:
                            description: A Secret in the same namespace with `*.pub`
                              (cosign), `*.asc` (OpenPGP) or `*.sshpub` (SSH) keys,
                              or Sigstore's `trusted_root.json`.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: verify needs secretRef or identities
                      rule: has(self.secretRef) || (has(self.identities) && size(self.identities)
                        > 0)
                required:
                - url
                type: object
              patches:
                description: Kustomize patches, applied in order after rendering.
                items:
                  description: A change to rendered objects.
                  properties:
                    patch:
                      description: A strategic merge patch or a JSON patch, as YAML
                        text.
                      minLength: 1
                      type: string
                    target:
                      description: The objects to patch. A strategic merge patch may
                        name its object instead.
                      properties:
                        group:
                          description: The API group; the empty string is the core
                            group.
                          type: string
                        kind:
                          description: The kind.
                          minLength: 1
                          type: string
                        labelSelector:
                          description: 'A selector as kubectl takes it: `app=web,tier
                            in (a,b)`.'
                          type: string
                        name:
                          description: A name or a glob.
                          minLength: 1
                          type: string
                        namespace:
                          description: The namespace.
                          minLength: 1
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                type: array
              pinRevision:
                description: Apply this stored revision instead of rendering.
                minimum: 1
                type: integer
              prunePolicy:
                default: Guarded
                description: When to delete objects that are no longer rendered. `Guarded`
                  waits until what changed is healthy, and asks for approval of a
                  large deletion. `Always` does neither. `Never` leaves the objects
                  in the cluster.
                enum:
                - Guarded
                - Always
                - Never
                type: string
              releaseName:
                description: 'Helm''s release name. Default: the Instance''s name,
                  cut and hashed past 53 characters.'
                maxLength: 53
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              renderer:
                description: 'What turns the source into objects. Default: the directory''s
                  files decide.'
                properties:
                  name:
                    description: '`helm`, `kustomize`, `files`, `jsonnet`, `timoni`,
                      or a program that was registered with `--renderer`.'
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  options:
                    description: Settings of that renderer.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - name
                type: object
              resources:
                description: Objects, alone or beside a source. Strings may hold `${{
                  }}` expressions.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              rollbackOnFailure:
                default: false
                description: Go back to the last healthy revision when a new one fails
                  to apply or to get healthy in time.
                type: boolean
              rollout:
                description: 'How fast a new revision reaches the nested Instances.
                  Default: each wave at once.'
                properties:
                  approveBefore:
                    description: The waves that wait for `trimtab approve`.
                    items:
                      type: integer
                    type: array
                  maxFailed:
                    default: 0
                    description: How many nested Instances may fail or be unreachable
                      before the rollout stops.
                    minimum: 0
                    type: integer
                  maxParallel:
                    description: 'How many nested Instances may be updated and not
                      yet healthy at once, as a number or a percentage. Default: all.'
                    minimum: 1
                    pattern: ^(100|[1-9][0-9]?)%$
                    x-kubernetes-int-or-string: true
                  soak:
                    default: 0s
                    description: How long a wave has to stay healthy before the next
                      begins.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                    type: string
                type: object
              serviceAccountName:
                description: Read and write as this ServiceAccount of the Instance's
                  namespace. Nested Instances inherit it.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              substitute:
                additionalProperties:
                  type: string
                description: Variables for `${VAR}` in a directory's objects.
                type: object
              substituteFrom:
                description: More variables, from ConfigMaps and Secrets. `substitute`
                  overrides them.
                items:
                  description: A ConfigMap or Secret whose keys are variables.
                  properties:
                    kind:
                      description: The kind that holds the variables.
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: Its name, in the Instance's namespace.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    optional:
                      default: false
                      description: Go on if the object is missing.
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                type: array
              suspend:
                default: false
                description: Write nothing to the objects. Deleting the Instance still
                  cleans up.
                type: boolean
              takeover:
                default: false
                description: Adopt objects that exist already and belong to no Instance.
                type: boolean
              targetNamespace:
                description: 'The namespace of objects that name none, and of the
                  Helm release. Default: the Instance''s.'
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              test:
                description: Run Helm's `test` hooks once a new revision is healthy.
                  If one fails, so does the revision. The default is `false`.
                type: boolean
              timeout:
                default: 5m
                description: How long objects may stay unhealthy before the phase
                  is `Degraded`.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                type: string
              values:
                description: Helm values, and `values` in expressions.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesFiles:
                description: Values from files, merged in order. `valuesFrom` and
                  `values` override them.
                items:
                  description: A file of values.
                  properties:
                    git:
                      description: A file in a Git repository.
                      properties:
                        path:
                          description: The file, from the root of the repository.
                          minLength: 1
                          type: string
                        ref:
                          description: A branch, tag, full commit or version range,
                            as in `spec.git`.
                          minLength: 1
                          type: string
                        secretRef:
                          description: Credentials for the repository.
                          properties:
                            name:
                              description: A Secret in the same namespace with `username`
                                and `password`, `token`, `.dockerconfigjson`, or `identity`
                                and `known_hosts`; and optionally `ca.crt`.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        url:
                          description: The repository. With `path` alone, it is the
                            parent's, at the parent's commit and with its credentials.
                          minLength: 1
                          type: string
                      required:
                      - path
                      type: object
                    optional:
                      default: false
                      description: Go on if the file is missing.
                      type: boolean
                    path:
                      description: A file of the Instance's own source, relative to
                        the chart. With a leading `/`, from the source's root.
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: give either path or git
                    rule: '[has(self.path), has(self.git)].filter(set, set).size()
                      == 1'
                maxItems: 10000
                type: array
              valuesFrom:
                description: Values from ConfigMaps and Secrets, merged in order.
                  `values` overrides them.
                items:
                  description: A key of a ConfigMap or Secret that holds values.
                  properties:
                    key:
                      default: values.yaml
                      description: The key to read.
                      minLength: 1
                      type: string
                    kind:
                      description: The kind that holds the values.
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: Its name, in the Instance's namespace.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    optional:
                      default: false
                      description: Go on if the object or key is missing.
                      type: boolean
                    targetPath:
                      description: A dotted path. The key's text is set there as a
                        string instead of being read as YAML.
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              versionLabel:
                description: The version that the objects are labelled with, if the
                  source has no version of its own.
                minLength: 1
                type: string
              wait:
                default: true
                description: If false, the Instance is Ready without waiting for health.
                  Waves, `depends-on` and hooks still wait.
                type: boolean
              windows:
                description: When a new revision may start. Repairs and rollbacks
                  go on at any time.
                items:
                  description: A recurring time in which new revisions may start,
                    or may not.
                  properties:
                    duration:
                      description: How long it lasts.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                      type: string
                    kind:
                      description: A new revision starts only inside an `Allow`, if
                        there is one, and outside every `Deny`.
                      enum:
                      - Allow
                      - Deny
                      type: string
                    schedule:
                      description: When the window begins, as a cron schedule of five
                        fields.
                      maxLength: 200
                      minLength: 1
                      type: string
                    timeZone:
                      default: UTC
                      description: The schedule's time zone, by its IANA name.
                      maxLength: 100
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - schedule
                  - duration
                  type: object
                maxItems: 50
                type: array
            type: object
            x-kubernetes-validations:
            - message: give at most one of chart, git, oci and configMap
              rule: '[has(self.chart), has(self.git), has(self.oci), has(self.configMap)].filter(set,
                set).size() <= 1'
            - message: give one of chart, git, oci and configMap, or resources, or
                a renderer
              rule: has(self.resources) || has(self.chart) || has(self.git) || has(self.oci)
                || has(self.configMap) || has(self.renderer)
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw and did.
            properties:
              awaitsHandover:
                description: The first 20 Instances that still have to give up an
                  object which this Instance or a nested one declares.
                items:
                  type: string
                type: array
              cluster:
                description: Where the objects go, if that is another cluster.
                properties:
                  server:
                    description: The URL of its API server.
                    type: string
                  version:
                    description: The version of Kubernetes that it last reported.
                    type: string
                required:
                - server
                type: object
              clusterUid:
                description: The UID of the namespace `kube-system` in the other cluster
                  that the inventory describes, if it may be read.
                type: string
              conditions:
                description: The state, in the form that `kubectl wait` and kstatus
                  read.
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
                      description: '`Ready` always; `Reconciling`, `Stalled`, `Suspended`
                        and `Pinned` while they are true.'
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              drift:
                description: Changes that others made.
                properties:
                  details:
                    description: The latest 10, oldest first.
                    items:
                      description: One change that someone else made to one object.
                      properties:
                        by:
                          description: The field manager that changed it, where the
                            API server recorded one.
                          type: string
                        fields:
                          description: JSON pointers to what changed. Empty if the
                            object was deleted.
                          items:
                            type: string
                          type: array
                        object:
                          description: The object that drifted.
                          type: string
                        repaired:
                          description: Whether it has been undone.
                          type: boolean
                        time:
                          description: When it was noticed.
                          type: string
                      required:
                      - object
                      - time
                      type: object
                    type: array
                  drifted:
                    description: True only while drift stands unrepaired.
                    type: boolean
                type: object
              extra:
                description: What drivers returned, by object.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              held:
                description: The first 20 nested Instances, at any depth, that are
                  suspended or pinned. Those that are behind come first.
                items:
                  description: A nested Instance that is suspended or pinned.
                  properties:
                    behind:
                      description: It does not run what its spec asks for.
                      type: boolean
                    object:
                      description: The nested Instance.
                      type: string
                    reason:
                      description: '`Suspended` or `Pinned`.'
                      type: string
                  required:
                  - object
                  - reason
                  type: object
                type: array
              history:
                description: The stored revisions, newest first.
                items:
                  description: One stored revision.
                  properties:
                    approved:
                      description: Its plan was approved, deletions included.
                      type: boolean
                    declaration:
                      description: The digest of the spec that it was last rendered
                        from, less any commit.
                      type: string
                    digest:
                      description: The digest of its objects and labels. A stored
                        revision is applied only if it matches.
                      type: string
                    furtherSources:
                      description: What the latest render's kustomizations fetched.
                        Another digest in any of these is a changed input.
                      items:
                        description: Something that a render fetched beside the Instance's
                          own source.
                        properties:
                          authenticated:
                            description: It was fetched with the source's credentials.
                            type: boolean
                          digest:
                            description: The commit or digest that it came to.
                            type: string
                          kind:
                            description: A remote base, an entry of `helmCharts`,
                              or a remote file.
                            enum:
                            - git
                            - chart
                            - file
                            type: string
                          name:
                            description: The chart's name.
                            type: string
                          pinned:
                            description: It was asked for by commit or digest, so
                              it is not polled.
                            type: boolean
                          ref:
                            description: The ref, version or digest that was asked
                              for.
                            type: string
                          url:
                            description: The repository or the file, with no password
                              or query.
                            type: string
                        required:
                        - kind
                        - url
                        - digest
                        type: object
                      type: array
                    generation:
                      description: The generation that its objects are labelled with.
                      type: integer
                    inputs:
                      description: The digest of everything that it was last rendered
                        from.
                      type: string
                    message:
                      description: Why it was rolled back.
                      type: string
                    outcome:
                      description: What became of the revision.
                      enum:
                      - AwaitingApproval
                      - Progressing
                      - Healthy
                      - Failed
                      - RolledBack
                      - Superseded
                      type: string
                    reads:
                      description: What the latest render read of its commit. A commit
                        that changes none of it is not rendered.
                      properties:
                        digest:
                          description: The digest of what the commit has at those
                            paths.
                          type: string
                        nested:
                          description: The digest of the files that the commit has
                            changed for nested Instances.
                          type: string
                        otherInputs:
                          description: The digest of every input but the commit.
                          type: string
                        paths:
                          description: The files that were read, the directories that
                            were listed, and the names that were looked for. A path
                            that ends in `/` stands for everything below it.
                          items:
                            type: string
                          type: array
                      required:
                      - digest
                      - otherInputs
                      type: object
                    releaseRevision:
                      description: What its chart saw as `.Release.Revision`, if it
                        reads that.
                      type: integer
                    revision:
                      description: The revision's number.
                      type: integer
                    source:
                      description: What it was last rendered from.
                      properties:
                        digest:
                          description: The digest of the chart or artifact, or the
                            commit.
                          type: string
                        signer:
                          description: 'With `verify`: the Secret''s entry whose key
                            signed it, or the identity of a keyless signature.'
                          type: string
                        version:
                          description: The chart's version or the resolved tag.
                          type: string
                      type: object
                    subject:
                      description: The first line of the message of the commit that
                        made it.
                      type: string
                    time:
                      description: When it was rendered.
                      type: string
                    valuesRefs:
                      description: The Git refs in `valuesFiles` at which its values
                        were last found to be the same.
                      items:
                        type: string
                      type: array
                    version:
                      description: The version that its objects are labelled with.
                      type: string
                  required:
                  - revision
                  - version
                  - digest
                  - time
                  - outcome
                  type: object
                type: array
              inventory:
                description: A summary of the objects that the Instance manages.
                properties:
                  borrowed:
                    description: How many of the declared objects existed already,
                      and are used without being managed.
                    type: integer
                  kinds:
                    description: Every kind in the inventory.
                    items:
                      type: string
                    type: array
                  objects:
                    description: Objects in the target revision.
                    type: integer
                  ready:
                    description: How many of them are applied and healthy.
                    type: integer
                  secretName:
                    description: The Secret that holds the inventory.
                    type: string
                type: object
              lastHandledReconcileAt:
                description: The last value of `trimtab.dev/reconcile-at` that was
                  acted on.
                type: string
              lastHandledRenderAt:
                description: The last value of `trimtab.dev/render-at` that was acted
                  on.
                type: string
              lastReconciled:
                description: When a reconciliation last changed something, or ran
                  on request.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                type: integer
              phase:
                description: The state in one word.
                enum:
                - Ready
                - Reconciling
                - Degraded
                - Error
                - Deleted
                - Unknown
                type: string
              plan:
                description: The changes that are waiting, and the digest that approves
                  them.
                properties:
                  create:
                    description: The first 50 objects to create.
                    items:
                      type: string
                    type: array
                  delete:
                    description: The first 50 objects to delete.
                    items:
                      type: string
                    type: array
                  digest:
                    description: Set the annotation `trimtab.dev/approve` to this
                      to release exactly this plan.
                    type: string
                  update:
                    description: The first 50 objects to update.
                    items:
                      type: string
                    type: array
                required:
                - digest
                type: object
              pruneDeferred:
                description: 'Why an old object is not deleted yet: it may be moving
                  to the Instance that is named here.'
                type: string
              releasing:
                description: The first 1000 objects that this Instance will give up
                  once `dependsOn` is met. Another may take them now.
                items:
                  type: string
                type: array
              retained:
                description: The latest 20 objects that were kept instead of deleted.
                items:
                  type: string
                type: array
              revision:
                description: 'The target: the revision that is being applied and repaired.'
                type: integer
              rollout:
                description: The progress of `spec.rollout`.
                properties:
                  failed:
                    description: How many of those have failed or are unreachable.
                    type: integer
                  healthy:
                    description: How many of those are healthy.
                    type: integer
                  total:
                    description: How many nested Instances the rollout covers.
                    type: integer
                  updated:
                    description: How many have the revision, or are not changed by
                      it.
                    type: integer
                  wave:
                    description: The wave that is under way, soaks or awaits approval.
                      At the end, it is the last.
                    type: integer
                type: object
              source:
                description: What the target was rendered from.
                properties:
                  digest:
                    description: The digest of the chart or artifact, or the commit.
                    type: string
                  signer:
                    description: 'With `verify`: the Secret''s entry whose key signed
                      it, or the identity of a keyless signature.'
                    type: string
                  version:
                    description: The chart's version or the resolved tag.
                    type: string
                type: object
              summary:
                description: The state in one line.
                type: string
              sync:
                description: Whether the cluster matches the target revision.
                properties:
                  behind:
                    description: It is suspended or pinned, and does not run what
                      its spec asks for.
                    type: boolean
                  desiredHash:
                    description: The digest of the target revision.
                    type: string
                  lastAppliedHash:
                    description: The digest of the last revision that was applied
                      whole.
                    type: string
                  outOfSync:
                    description: The cluster differs from the target, or a nested
                      Instance in `held` is behind.
                    type: boolean
                type: object
              unready:
                description: The first 20 objects that are not applied and healthy.
                items:
                  description: An object that is not applied and healthy.
                  properties:
                    message:
                      description: The cause, in full.
                      type: string
                    object:
                      description: The object.
                      type: string
                    reason:
                      description: The cause, as one word.
                      type: string
                  required:
                  - object
                  - reason
                  type: object
                type: array
              unrenderedCommit:
                description: The commit that `git` is at, while its render fails or
                  is held back.
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: trimtab/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  labels:
    trimtab.dev/crd: "true"
  name: notifiers.trimtab.dev
spec:
  group: trimtab.dev
  names:
    kind: Notifier
    plural: notifiers
    singular: notifier
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.lastDelivered
      name: Delivered
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Tells a webhook, a chat or a Git host what becomes of Instances.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which Instances to report on, and to whom.
            properties:
              chat:
                description: Send a message to Slack, Teams, Discord, ntfy, e-mail
                  and the like.
                properties:
                  secretRef:
                    description: 'Has `urls`: up to 10 Apprise URLs, one on each line.'
                    properties:
                      name:
                        description: A Secret in the same namespace.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              commitStatus:
                description: Mark the commit as pending, success or failure.
                properties:
                  apiUrl:
                    description: 'The host''s API. Default: that of github.com or
                      gitlab.com.'
                    minLength: 1
                    type: string
                  provider:
                    description: The kind of Git host. Forgejo is `Gitea`.
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    type: string
                  secretRef:
                    description: Has `token` or the keys of a GitHub App, and optionally
                      `ca.crt`.
                    properties:
                      name:
                        description: A Secret in the same namespace.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - provider
                - secretRef
                type: object
              events:
                description: 'Which changes `webhook` and `chat` send. Default: all.'
                items:
                  enum:
                  - Deployed
                  - Failed
                  - Recovered
                  - ApprovalRequired
                  - Drifted
                  type: string
                type: array
              selector:
                description: 'Which Instances of this namespace, each with all that
                  is nested under it. Default: all.'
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
              serviceAccountName:
                description: Read the Secret as this ServiceAccount of the Notifier's
                  namespace.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              webhook:
                description: Post JSON to a URL.
                properties:
                  secretRef:
                    description: Has `url`, and optionally `token` to sign with and
                      `ca.crt`.
                    properties:
                      name:
                        description: A Secret in the same namespace.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
            type: object
            x-kubernetes-validations:
            - message: give exactly one of webhook, chat and commitStatus
              rule: '[has(self.webhook), has(self.chat), has(self.commitStatus)].filter(set,
                set).size() == 1'
          status:
            default:
              observedGeneration: -1
            description: What has been delivered, and whether anything fails.
            properties:
              conditions:
                description: The state, in the form that `kubectl wait` and kstatus
                  read.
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
                      description: '`Ready` always; `Reconciling`, `Stalled`, `Suspended`
                        and `Pinned` while they are true.'
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
              delivered:
                description: What a restarted operator need not send again.
                items:
                  description: What some receivers have been told.
                  properties:
                    instances:
                      additionalProperties:
                        type: string
                      description: Short digests of the state that was sent, by the
                        start of each Instance's UID.
                      type: object
                    receivers:
                      description: The receivers that have been told the same, by
                        their position among the Secret's URLs.
                      items:
                        type: integer
                      type: array
                  required:
                  - receivers
                  type: object
                type: array
              instances:
                description: How many Instances it covers.
                type: integer
              lastDelivered:
                description: When a receiver last accepted a message.
                type: string
              lastHandledReconcileAt:
                description: The last value of `trimtab.dev/reconcile-at` that was
                  acted on.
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

---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-trimtab-system
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  # An Instance may hold any kind, roles included.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
  - nonResourceURLs: ["*"]
    verbs: ["*"]
---
# Source: trimtab/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: trimtab-trimtab-system-view
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [trimtab.dev]
    resources: [instances, inputproviders, notifiers]
    verbs: [get, list, watch]

---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: trimtab-trimtab-system
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trimtab-trimtab-system
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: "trimtab-system"
---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: trimtab-leases
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, patch, update]
---
# Source: trimtab/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: trimtab-leases
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trimtab-leases
subjects:
  - kind: ServiceAccount
    name: trimtab
    namespace: "trimtab-system"

---
# Source: trimtab/templates/operator.yaml
apiVersion: v1
kind: Service
metadata:
  name: trimtab
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
    app.kubernetes.io/component: operator
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
    app.kubernetes.io/component: operator
  ports:
    - {name: http, port: 8080, targetPort: http}

---
# Source: trimtab/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trimtab
  namespace: "trimtab-system"
  labels:
    app.kubernetes.io/name: trimtab
    app.kubernetes.io/instance: "trimtab"
    app.kubernetes.io/component: operator
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: trimtab
      app.kubernetes.io/instance: "trimtab"
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: trimtab
        app.kubernetes.io/instance: "trimtab"
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: trimtab
      # A Service called trimtab would set TRIMTAB_* variables, which are read as flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: trimtab
              app.kubernetes.io/instance: "trimtab"
              app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: "trimtab:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect
            - --namespace=trimtab-system
            - --http-address=:8080
            - --cache-dir=/tmp/cache
            - --log-format=json
            - --log-level=info
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
