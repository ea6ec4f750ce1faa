# The older kubelets that our verdict is compared with; the newest is the lab's own.
OLDER_KUBELETS := 1.31.4 1.32.3 1.33.4

tools: $(OLDER_KUBELETS:%=build/lab/kubelets/%)

build/lab/kubelets/%:
	rm -rf build/conda-kubelet-$*
	tools/fetch-conda.sh build/conda-kubelet-$* kubernetes-node=$*
	mkdir -p $(@D) && cp -L build/conda-kubelet-$*/bin/kubelet $@.new && mv $@.new $@
	rm -r build/conda-kubelet-$*
