# The controller lists fenced nodes in an annotation here, for the admission policies. It limits nothing. An API
# server stops watching ConfigMaps for good once no policy reads one, so after a reinstall a list there would be
# stale (kubernetes/kubernetes#130887). LimitRanges it always watches.
apiVersion: v1
kind: LimitRange
metadata: {name: ${fenced_list}, namespace: ${namespace}}
