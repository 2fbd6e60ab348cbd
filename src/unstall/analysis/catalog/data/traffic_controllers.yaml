# The controllers that serve Ingresses, Gateways and Services of the type LoadBalancer.
#   classes    how a class's controller, an ingress.class annotation or a loadBalancerClass begins
#   images     parts of its image's name. Without any, it runs outside the cluster
#   workloads  its usual names, for an image that was renamed
#   traits     classless    it serves an Ingress that names no class
#              balancer     it serves a LoadBalancer Service that names no class
#              proxy        its own pods carry the requests
#              no-secrets   it does not read TLS Secrets from the Ingress's namespace
#              target-port  it takes a Service's targetPort for its port

- name: ingress-nginx
  classes: [k8s.io/ingress-nginx, k8s.io/internal-ingress-nginx, nginx]
  images: [ingress-nginx/controller, nginx-ingress-controller, ingress-nginx-controller]
  workloads: [ingress-nginx-controller, nginx-ingress-controller]
  traits: [proxy, target-port]
- name: the NGINX Ingress Controller
  classes: [nginx.org/ingress-controller, nginx]
  images: [nginx/nginx-ingress, nginx-plus-ingress]
  traits: [proxy]
- name: Traefik
  classes: [traefik]
  images: ["traefik:", traefik@]
  workloads: [traefik]
  traits: [proxy, classless]
- name: HAProxy's ingress controller
  classes: [haproxy]
  images: [haproxytech/kubernetes-ingress, haproxy-ingress]
  traits: [proxy, classless]
- name: Contour
  classes: [projectcontour.io/, contour]
  images: ["/contour:", /contour@]
  workloads: [contour]
  traits: [classless]
- name: Kong's ingress controller
  classes: [ingress-controllers.konghq.com/, konghq.com/, kong]
  images: [kong/kubernetes-ingress-controller, kong-operator, kong/gateway-operator]
- name: Istio
  classes: [istio]
  images: ["/pilot:", /pilot@, istio-pilot]
  workloads: [istiod]
  traits: [no-secrets]
- name: Envoy Gateway
  classes: [gateway.envoyproxy.io/]
  images: [envoyproxy/gateway]
  workloads: [envoy-gateway]
- name: Cilium's operator
  classes: [cilium, io.cilium/]
  images: [cilium/operator]
  workloads: [cilium-operator]
- name: the AWS Load Balancer Controller
  classes: [ingress.k8s.aws/, service.k8s.aws/, gateway.k8s.aws/, alb]
  images: [aws-load-balancer-controller, aws-alb-ingress-controller]
  workloads: [aws-load-balancer-controller]
  traits: [no-secrets, balancer]
- name: EKS Auto Mode
  classes: [eks.amazonaws.com/]
  traits: [no-secrets]
- name: GKE
  classes: [gce, networking.gke.io/]
- name: Azure's Application Gateway controller
  classes: [azure/application-gateway]
  images: [azure-application-gateway/kubernetes-ingress]
  workloads: [ingress-appgw-deployment]
- name: Tailscale's operator
  classes: [tailscale]
  images: [tailscale/k8s-operator]
  traits: [no-secrets]
- name: MetalLB
  classes: [metallb]
  images: [metallb/controller, metallb-controller]
  workloads: [metallb-controller]
  traits: [balancer]
- name: kube-vip
  classes: [kube-vip.io/]
  images: [kube-vip]
  traits: [balancer]
- name: the cloud controller manager
  images: [cloud-controller-manager]
  workloads: [cloud-controller-manager]
  traits: [balancer]
