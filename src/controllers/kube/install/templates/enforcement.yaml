apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [patch, delete]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: ${namespace}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth, namespace: ${namespace}}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth], verbs: [get, patch]}
  - {apiGroups: [""], resources: [limitranges], resourceNames: ${fenced_lists}, verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth, namespace: ${namespace}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects: [{kind: ServiceAccount, name: berth, namespace: ${namespace}}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: berth, namespace: ${namespace}}
---
# The API server enforces these itself, so they hold while the controller is down. A request must pass with each
# list of fenced nodes as `params`.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-pods}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: LimitRange}
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: ${exempt}}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/resize]}
  matchConditions:
    - name: not-the-controller
      expression: request.userInfo.username != 'system:serviceaccount:' + ${namespace} + ':berth'
  variables:
    - {name: created, expression: request.operation == 'CREATE'}
    - {name: node, expression: "object.spec.?nodeName.orValue('')"}
    - name: onFencedNode
      expression: >-
        variables.node != '' &&
        params.metadata.?annotations[?'berth/fenced-nodes'].orValue('').contains(' ' + variables.node + ' ')
    - name: gated
      expression: object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth/capacity')
    - name: toleratesFence
      expression: >-
        object.spec.?tolerations.orValue([]).exists(t,
          t.?key.orValue('') in ['', 'berth/fence'] && t.?effect.orValue('') in ['', 'NoSchedule'])
    - name: nodeTerms
      expression: >-
        object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution
          .?nodeSelectorTerms.orValue([])
    - name: confined
      expression: >-
        size(variables.nodeTerms) > 0 && variables.nodeTerms.all(term,
          !has(term.matchExpressions) && !has(term.matchFields) ||
          term.?matchExpressions.orValue([]).exists(e, e.key == 'berth/island' && e.operator == 'DoesNotExist'))
  validations:
    - message: this node is fenced by Berth, so a pod cannot name it in nodeName
      reason: Forbidden
      expression: "!variables.created || !variables.onFencedNode"
    - message: >-
        this pod would tolerate Berth's fence: give each toleration a key other than berth/fence, or require
        nodes on which the label berth/island does not exist
      reason: Forbidden
      expression: >-
        !variables.toleratesFence || variables.gated || variables.confined || variables.node != '' ||
        !variables.created && object.spec.?tolerations == oldObject.spec.?tolerations
    - message: only Berth may remove the scheduling gate berth/capacity
      reason: Forbidden
      expression: >-
        variables.created || variables.gated ||
        !oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth/capacity')
    - message: only Berth may write the annotations berth/slot, berth/admitted-to and berth/terminate-at
      reason: Forbidden
      expression: >-
        ['berth/slot', 'berth/admitted-to', 'berth/terminate-at'].all(mark, variables.created ?
          !object.metadata.?annotations[?mark].hasValue() :
          object.metadata.?annotations[?mark] == oldObject.metadata.?annotations[?mark])
    - message: Berth counts this pod's size against its neighbours' reservations, so it cannot be resized
      reason: Forbidden
      expression: >-
        request.?subResource.orValue('') != 'resize' ||
        !variables.gated && !object.metadata.?annotations[?'berth/slot'].hasValue() &&
        (!variables.onFencedNode || object.metadata.?annotations[?'berth/admitted-to'].hasValue())
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-pods}
spec:
  policyName: berth-pods
  validationActions: [Deny]
  paramRef: {selector: {}, namespace: ${namespace}, parameterNotFoundAction: Allow}
---
# A binding checks neither taints nor capacity.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berth-bindings}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: LimitRange}
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: ${exempt}}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [bindings, pods/binding]}
  matchConditions:
    - name: not-a-trusted-scheduler
      expression: >-
        !(request.userInfo.username in ${schedulers}) &&
        !${exempt}.exists(n, request.userInfo.username.startsWith('system:serviceaccount:' + n + ':'))
  validations:
    - messageExpression: >-
        'this node is fenced by Berth, so only the scheduler may bind pods to it; the operator can name another ' +
        'with `berth kube manifests --trust-scheduler NAME=' + request.userInfo.username + '`'
      reason: Forbidden
      expression: >-
        !params.metadata.?annotations[?'berth/fenced-nodes'].orValue('').contains(' ' + object.target.name + ' ')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berth-bindings}
spec:
  policyName: berth-bindings
  validationActions: [Deny]
  paramRef: {selector: {}, namespace: ${namespace}, parameterNotFoundAction: Allow}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: berth}
webhooks:
  # A GPU pod without the gate could not be pinned, so it is refused while no replica answers.
  - name: gate.kube.berth
    failurePolicy: Fail
    matchConditions:
      - {name: unbound, expression: "object.spec.?nodeName.orValue('') == ''"}
      - name: wants-gpus
        expression: >-
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(c,
            ${gpu_resources}.exists(r,
              string(c.?resources.?limits[?r].orValue('0')) != '0')) ||
          object.metadata.?labels[?'berth/reservation'].hasValue() ||
          ['berth/compute-class', 'alibabacloud.com/compute-class'].exists(label,
            object.metadata.?labels[?label].orValue('') == 'gpu-hpn')
    clientConfig: ${client_config}
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: ${exempt}}]
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    admissionReviewVersions: [v1]
    reinvocationPolicy: IfNeeded
    sideEffects: None
    timeoutSeconds: 10
  # Keeps other pods that tolerate everything off the fenced nodes, so that the policy need not refuse them.
  - name: confine.kube.berth
    failurePolicy: Ignore
    matchConditions:
      - name: tolerates-the-fence
        expression: >-
          object.spec.?tolerations.orValue([]).exists(t, t.?key.orValue('') in ['', 'berth/fence'])
    clientConfig: ${client_config}
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: ${exempt}}]
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    admissionReviewVersions: [v1]
    reinvocationPolicy: IfNeeded
    sideEffects: None
    timeoutSeconds: 10
