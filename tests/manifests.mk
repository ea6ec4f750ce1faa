# kustomize and Helm, whose reading of YAML and merging of values ours is compared with.
tools: build/manifest-tools

build/manifest-tools:
	tools/fetch-conda.sh $@ kustomize=5.8.1 kubernetes-helm=4.2.0
